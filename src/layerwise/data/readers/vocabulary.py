"""What laboratories' programs call the things that stand beside samples and measurements. Match whole names."""

import re


def _any(*patterns: str) -> re.Pattern[str]:
    """In a pattern, ~ stands for a blank or a punctuation mark, and a space for any number of them."""
    return re.compile(f"(?is:{'|'.join(patterns)})".replace(" ", "~*").replace("~", r"[\s!-/:-@\[-`]"))


UNNAMED = _any(r"unnamed \d[\d.]*|\.\.\.\d+|__index_level_\d+__")
ID = _any(
    r"(.*~)?id|id~.*|idx|index|name|barcode|cellid|(?-i:.*[a-z]I[Dd])",
    r"(row|sample|subject|patient|participant|record) (id|no\.?|nr|num|number|names?)?",
)
LABEL = _any("(class )?labels?|class(es)?|target|digit|outcome|response|diagnosis|species|group|condition|cell type")
BOOKKEEPING = _any(
    "(batch|plate|well|lane|run|site|cent(er|re)|donor|mouse|animal|operator|rep(licate)?|file) (name|no|number)?",
    r"split|fold|set|notes?|comments?|remarks?|description|(.*~)?date(~.*)?",
)

TOTAL = _any(r" (grand|row|column|sub)? (totals?|sum|summe|gesamt) (counts?|reads)? |library size")
MEAN = _any(" (mean|average|avg|median) ")
SUMMARY = _any(TOTAL.pattern, MEAN.pattern, r".+\stotal")
SPREAD = _any(r"sd|std|st(an)?d?(ard)? dev(iation)? |sem|var(iance)?|min(imum)?|max(imum)?|count|n|cv|\d\d%")

# HTSeq, STAR, featureCounts and HUMAnN count what belongs to no gene.
UNASSIGNED = _any(
    r"(__|n_)?no feature|(__|n_)ambiguous|(?-i:ambiguous)| too low aqual| not aligned| alignment not unique",
    "n_unmapped|n_multimapping|unassigned_.*|(?-i:UNMAPPED|UNINTEGRATED|UNGROUPED)",
)
DECOY = _any(r"(rev|con)__.*|(decoy|reversed?|contam|contaminant)_.*\|.*|(?-i:DECOY_.*|Cont_.*)|rev_(sp|tr)\|.*")
DECOY_FLAG = _any("reverse|decoy|(potential )?contaminant|only identified by site")
# A search engine gives several columns a sample. The first kind that a file has holds its measurements.
QUANTITIES = _any("LFQ intensity~.+|.+~MaxLFQ Intensity"), _any("Reporter intensity corrected~.+"), _any("Intensity~.+")

GENE_HEADING = _any(
    "(# )?((ensembl|entrez|hgnc|hugo|external) )?(gene|transcript|probe( set)?|protein|mirna|otu|asv)"
    " (ids?|names?|symbols?)?",
    "(ensembl|entrez|hugo|hgnc) (id|symbol)?|id_ref|tracking_id|target_id",
)
NAMING = _any(GENE_HEADING.pattern, "description|id")
CORNER = _any(UNNAMED.pattern, ID.pattern, GENE_HEADING.pattern)  # heads a column that names the rows
GENE = _any(r"ENS[A-Z]*[GT]\d{11}.*|\d+(_[a-z])?_at|ILMN_\d+|cg\d{8}|[NX][MR]_\d{6,}.*|ACTB|GAPDH", UNASSIGNED.pattern)
STATISTIC = _any(
    r"(.*~)?((log\d* )?fold change|log\d* fc|adj p val|p adj(ust(ed)?)?|[pq] val(ue)?|fdr)(~.*)?",
    "base mean|lfc se|stat|log cpm|ave expr|eff(ective)? length|tpm|fpkm|num reads|est counts",
)
LETTER_STATISTIC = _any("t|B|F|LR|z|p")  # of limma and edgeR; but samples have such names too
ABOUT_GENES = _any(
    *(pattern.pattern for pattern in (NAMING, STATISTIC, TOTAL, DECOY_FLAG)),
    r"((gene|transcript|exon|sequence) )?(length|start|end|stop|width|strand)( (position|bp|kb))? ",
    r"chr(om(osome)?)?( name)?|(percent(age)? )?(gene )?gc( content)?|score|mol weight.*|m z|rt",
    r"(.*~)?(mean|average|avg|median|sd|variance|ids?|fc|ratio)|(mean|average|avg|median)~.*",
    r"avg expr|pr~+[ftz]~*",
)
