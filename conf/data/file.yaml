# Your own table, arrays or gene expression. See docs/file-formats.md.
name: file
path: null         # required: CSV, TSV, Excel, Parquet, npy, npz, h5ad, a GEO series matrix or a folder of IDX files
test_path: null    # a file of test rows; without it, rows are held out
label: null        # the column of classes
group: null        # the column of subjects or batches, whose rows never straddle a split
id: null           # the column that names each row; null recognises it
columns: null      # keep only these features: names or patterns, such as [age,CD*]
drop: null         # leave these columns out: names or patterns
samples: null      # a sample sheet that holds the label and the group
transpose: null    # true if features are rows and samples are columns; null tells from the sample sheet
gmt: null          # a GMT file of gene sets
pathway: null      # keep only the genes of this set
log: false         # take log2(1 + x), for counts
missing: null      # drop_rows or drop_columns; null refuses a missing value
image_shape: null  # [height,width] if a row is an image
sheet: null        # Excel: the sheet; null takes the fullest
layer: null        # h5ad: raw or a layer, in place of X; npz: the array of rows
header_row: null   # the row of column names, or 0 for none; null finds it
decimal: null      # point or comma; null tells from the first rows
encoding: null     # of text files that are not UTF-8, such as cp1252 or utf-16
