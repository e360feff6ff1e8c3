"""Where each index was published. The manual's tables of indices read this."""

from typing import NamedTuple


class Source(NamedTuple):
    #: Authors and year, as the tables cite them.
    citation: str
    work: str
    #: The names of the indices that it defines, with spaces between.
    indices: str


_GENERALISED_DUNN = " ".join(f"gdi{gap}{width}" for gap in "12345" for width in "123")
_JASA = "Journal of the American Statistical Association"
_PAMI = "IEEE Transactions on Pattern Analysis and Machine Intelligence"

SOURCES = [
    Source(
        "Baker and Hubert (1975)",
        f"Measuring the power of hierarchical cluster analysis. {_JASA} 70",
        "gamma",
    ),
    Source(
        "Ball and Hall (1965)",
        "ISODATA, a novel method of data analysis and pattern classification. Stanford Research "
        "Institute",
        "ball ball_hall",
    ),
    Source(
        "Banfield and Raftery (1993)",
        "Model-based Gaussian and non-Gaussian clustering. Biometrics 49",
        "banfeld_raftery",
    ),
    Source("Beale (1969)", "Cluster Analysis. Scientific Control Systems", "beale"),
    Source(
        "Bezdek and Pal (1998)",
        "Some new indexes of cluster validity. IEEE Transactions on Systems, Man, and "
        "Cybernetics B 28",
        _GENERALISED_DUNN,
    ),
    Source(
        "Caliński and Harabasz (1974)",
        "A dendrite method for cluster analysis. Communications in Statistics 3",
        "calinski_harabasz",
    ),
    Source(
        "Davies and Bouldin (1979)",
        f"A cluster separation measure. {_PAMI} 1",
        "davies_bouldin davies_bouldin_rms",
    ),
    Source(
        "Desgraupes (2013)",
        "Clustering Indices, the vignette of the R package clusterCrit",
        "czekanowski_dice hubert jaccard kulczynski log_ss_ratio mcnemar pair_precision "
        "pair_recall rogers_tanimoto russel_rao sokal_sneath1 sokal_sneath2 wemmert_gancarski "
        "xie_beni_linkage",
    ),
    Source(
        "Duda and Hart (1973)", "Pattern Classification and Scene Analysis. Wiley", "duda pseudot2"
    ),
    Source(
        "Dunn (1974)",
        "Well separated clusters and optimal fuzzy partitions. Journal of Cybernetics 4",
        "dunn",
    ),
    Source(
        "Edwards and Cavalli-Sforza (1965)", "A method for cluster analysis. Biometrics 21", "j_w"
    ),
    Source(
        "Fowlkes and Mallows (1983)",
        f"A method for comparing two hierarchical clusterings. {_JASA}",
        "fowlkes_mallows",
    ),
    Source(
        "Frey and Van Groenewoud (1972)",
        "A cluster analysis of the D-squared matrix of white spruce stands in Saskatchewan based"
        " on the maximum-minimum principle. Journal of Ecology 60",
        "frey",
    ),
    Source(
        "Friedman and Rubin (1967)",
        f"On some invariant criteria for grouping data. {_JASA} 62",
        "j1 j2 j3",
    ),
    Source(
        "Fukunaga and Koontz (1970)",
        "A criterion and an algorithm for grouping data. IEEE Transactions on Computers 19",
        "j5",
    ),
    Source(
        "Gagolewski (2025)",
        "Normalised clustering accuracy: an asymmetric external cluster validity measure. "
        "Journal of Classification 42",
        "normalized_clustering_accuracy",
    ),
    Source(
        "Gagolewski, Bartoszuk and Cena (2021)",
        "Are cluster validity measures (in)valid? Information Sciences 581",
        "dunn_owa silhouette_w wcnn",
    ),
    Source(
        "Halkidi and Vazirgiannis (2001)",
        "Clustering validity assessment: finding the optimal partitioning of a data set. IEEE "
        "International Conference on Data Mining",
        "s_dbw",
    ),
    Source(
        "Halkidi, Vazirgiannis and Batistakis (2000)",
        "Quality scheme assessment in the clustering process. PKDD",
        "sd_dis sd_index sd_scat",
    ),
    Source("Hartigan (1975)", "Clustering Algorithms. Wiley", "hartigan"),
    Source(
        "Hennig (2013)",
        "How many bee species? A case study in determining the number of clusters. In Data "
        "Analysis, Machine Learning and Knowledge Discovery. Springer",
        "separation_index widest_gap",
    ),
    Source(
        "Hennig's fpc",
        "The function cluster.stats of this R package",
        "average_between average_within max_diameter min_separation wb_ratio",
    ),
    Source(
        "Hruschka, Campello and de Castro (2006)",
        "Evolving clusters in gene-expression data. Information Sciences 176",
        "simplified_silhouette",
    ),
    Source(
        "Hubert and Arabie (1985)",
        "Comparing partitions. Journal of Classification 2",
        "adjusted_rand hubert_gamma",
    ),
    Source(
        "Hubert and Levin (1976)",
        "A general statistical framework for assessing categorical clustering in free recall. "
        "Psychological Bulletin 83",
        "c_index",
    ),
    Source(
        "Krzanowski and Lai (1988)",
        "A criterion for determining the number of groups in a data set using sum-of-squares "
        "clustering. Biometrics 44",
        "kl",
    ),
    Source(
        "Lebart, Morineau and Piron (2000)",
        "Statistique exploratoire multidimensionnelle. Dunod",
        "d_index",
    ),
    Source(
        "Manning, Raghavan and Schütze (2008)",
        "Introduction to Information Retrieval. Cambridge University Press",
        "purity",
    ),
    Source(
        "Marriott (1971)",
        "Practical problems in a method of cluster analysis. Biometrics 27",
        "ksq_detw",
    ),
    Source(
        "McClain and Rao (1975)",
        "CLUSTISZ: a program to test for the quality of clustering of a set of objects. Journal "
        "of Marketing Research 12",
        "mcclain_rao",
    ),
    Source(
        "Meilă (2007)",
        "Comparing clusterings: an information based distance. Journal of Multivariate Analysis 98",
        "size_entropy variation_of_information",
    ),
    Source(
        "Milligan (1981)",
        "A Monte Carlo study of thirty internal criterion measures for cluster analysis. "
        "Psychometrika 46",
        "point_biserial",
    ),
    Source(
        "Milligan and Cooper (1985)",
        "An examination of procedures for determining the number of clusters in a data set. "
        "Psychometrika 50",
        "trace_cov_w",
    ),
    Source(
        "Moulavi and others (2014)",
        "Density-based clustering validation. SIAM International Conference on Data Mining",
        "dbcv",
    ),
    Source(
        "Pakhira, Bandyopadhyay and Maulik (2004)",
        "Validity index for crisp and fuzzy clusters. Pattern Recognition 37",
        "pbm",
    ),
    Source(
        "Rand (1971)",
        f"Objective criteria for the evaluation of clustering methods. {_JASA} 66",
        "rand",
    ),
    Source(
        "Ratkowsky and Lance (1978)",
        "A criterion for determining the number of groups in a classification. Australian "
        "Computer Journal 10",
        "ratkowsky ratkowsky_lance",
    ),
    Source(
        "Ray and Turi (1999)",
        "Determination of number of clusters in k-means clustering and application in colour "
        "image segmentation. International Conference on Advances in Pattern Recognition and "
        "Digital Techniques",
        "ray_turi",
    ),
    Source(
        "Rezaei and Fränti (2016)",
        "Set matching measures for external cluster validity. IEEE Transactions on Knowledge and"
        " Data Engineering 28",
        "pair_sets_index",
    ),
    Source(
        "Rohlf (1974)",
        "Methods of comparing classifications. Annual Review of Ecology and Systematics 5",
        "g_plus tau",
    ),
    Source(
        "Rosenberg and Hirschberg (2007)",
        "V-measure: a conditional entropy-based external cluster evaluation measure",
        "completeness homogeneity v_measure",
    ),
    Source(
        "Rousseeuw (1987)",
        "Silhouettes: a graphical aid to the interpretation and validation of cluster analysis. "
        "Journal of Computational and Applied Mathematics 20",
        "silhouette",
    ),
    Source("Sarle (1983)", "Cubic Clustering Criterion. SAS Technical Report A-108", "ccc"),
    Source(
        "Scott and Symons (1971)",
        "Clustering methods based on likelihood ratio criteria. Biometrics 27",
        "log_det_ratio scott_symons",
    ),
    Source(
        "Tibshirani, Walther and Hastie (2001)",
        "Estimating the number of clusters in a data set via the gap statistic. Journal of the "
        "Royal Statistical Society B 63",
        "gap",
    ),
    Source(
        "Van der Laan, Pollard and Bryan (2003)",
        "A new partitioning around medoids algorithm. Journal of Statistical Computation and "
        "Simulation",
        "medoid_silhouette",
    ),
    Source(
        "Vinh, Epps and Bailey (2010)",
        "Information theoretic measures for clusterings comparison: variants, properties, "
        "normalization and correction for chance. Journal of Machine Learning Research 11",
        "adjusted_mutual_info mutual_info normalized_mutual_info",
    ),
    Source(
        "Wilks (1932)",
        "Certain generalizations in the analysis of variance. Biometrika 24",
        "j4 j6",
    ),
    Source(
        "Xie and Beni (1991)", f"A validity measure for fuzzy clustering. {_PAMI} 13", "xie_beni"
    ),
    Source(
        "Zaki and Meira (2014)",
        "Data Mining and Analysis: Fundamental Concepts and Algorithms",
        "matched_accuracy",
    ),
]
