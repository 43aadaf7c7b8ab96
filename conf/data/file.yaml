# Your own table, arrays or gene expression. See docs/file-formats.md.
name: file
path: null         # required: CSV, TSV, a workbook, Parquet, ARFF, GCT, GEO, npy, npz, IDX, h5ad, loom, 10x or mtx
test_path: null    # a file of test rows; without it, rows are held out
label: null        # the column of classes
outcome: null      # the column of a number to predict, in place of classes
group: null        # the column of subjects or batches, whose rows never straddle a split
id: null           # the column that names each row; null recognises it
columns: null      # keep only these features: names or patterns, such as [age,CD*]
drop: null         # leave these columns out: names or patterns
where: null        # keep the samples whose column has one of these values, such as {tissue:[liver,lung]}
samples: null      # a sample sheet or CLS file that says which samples there are, and describes them
transpose: null    # true if features are rows and samples are columns; null tells from the sample sheet
feature_id: null   # the column that names the genes; null takes the first that does
gmt: null          # a GMT file of gene sets
pathway: null      # keep only the genes of this set
log: false         # take log2(1 + x), for counts
missing: null      # drop_rows or drop_columns; null keeps missing values, which training skips
image_shape: null  # [height,width] or [height,width,3], if a row is an image
sheet: null        # workbooks: the sheet; null takes the fullest
layer: null        # h5ad and loom: raw or a layer, in place of X; npz: the array of rows
header_row: null   # the row of column names, or 0 for none; null finds it
skip_rows: null    # rows of the file to ignore, by the numbers that a spreadsheet shows, such as [2,148]
decimal: null      # point or comma; null tells from the first rows
encoding: null     # of text files that are not UTF-8, such as cp1252 or utf-16
