"""Reference figures for the tables that scikit-learn bundles."""

import pytest
from scipy.cluster.hierarchy import cut_tree, linkage

import partita as pt

#: Of the cultivars. Each is confirmed by a peer, such as clusterCrit, NbClust, fpc or genieclust.
WINE = {
    "average_between": 434.5280956,
    "average_within": 190.5199111,
    "ball": 1744210.789,
    "ball_hall": 28705.21769,
    "banfeld_raftery": 1809.467209,
    "c_index": 0.1763238049,
    "calinski_harabasz": 206.6781164,
    "d_index": 134.6577275,
    "davies_bouldin": 1.515486252,
    "davies_bouldin_rms": 1.865649993,
    "dunn": 0.00478451327,
    "dunn2": 0.7347368399,
    "dunn_owa": 5.740043628,
    "g_plus": 0.1063364973,
    "gamma": 0.5247735412,
    "gdi13": 0.01348075575,
    "gdi21": 0.6021671355,
    "gdi23": 1.696654939,
    "gdi31": 0.186070869,
    "gdi33": 0.5242698253,
    "gdi41": 0.1106076626,
    "gdi43": 0.3116460962,
    "gdi51": 0.1134324172,
    "gdi53": 0.3196050725,
    "j1": 13.21020848,
    "j2": 26.21020848,
    "j4": 0.01934090504,
    "j5": 11.2941792,
    "j6": 0.01934090504,
    "j_w": 5232632.366,
    "ksq_detw": 5.352791126e28,
    "log_det_ratio": 702.3048729,
    "log_ss_ratio": 0.8595237966,
    "max_diameter": 1000.026926,
    "mcclain_rao": 0.4423713229,
    "min_separation": 4.784642097,
    "pbm": 147945.3731,
    "point_biserial": 0.4201120825,
    "ratkowsky": 0.3689560748,
    "ratkowsky_lance": 0.3821907017,
    "ray_turi": 2.40273793,
    "sd_dis": 0.02164590766,
    "sd_scat": 0.2892902016,
    "separation_index": 6.868749973,
    "silhouette": 0.2000829788,
    "silhouette_w": 0.2143113193,
    "size_entropy": 1.086038444,
    "tau": 0.3510571291,
    "wb_ratio": 0.4384524568,
    "wcnn": 0.6534831461,
    "wemmert_gancarski": 0.1119106054,
    "widest_gap": 133.2221558,
    "xie_beni_linkage": 1284.107276,
}
#: Of Ward's partitions of iris at k = 2 to 5, in a sweep to k = 8. NbClust confirms all but
#: `beale`, `hartigan` and two of `ccc`, which are from their definitions.
IRIS = {
    "beale": [2.7513173, 2.112891039, 2.645438731, 2.110718523],
    "ccc": [3.832896532, 4.329151396, 3.986734183, 5.817005915],
    "duda": [0.4588552496, 0.5199172637, 0.453347721, 0.5164019912],
    "frey": [1.72190689, 1.771371654, 0.9270353244, 3.206227719],
    "hartigan": [140.2387618, 50.82418843, 36.19591454, 26.54721637],
    "kl": [5.652164465, 4.15033231, 1.590588753, 1.567857667],
    "pseudot2": [115.5749784, 57.24974286, 40.99761976, 44.95084221],
    "sd_index": [1.120199426, 1.638087615, 2.519171197, 2.890926015],
}


def test_indices_of_one_partition(wine):
    assert dict(pt.score(*wine, list(WINE))) == pytest.approx(WINE, rel=1e-8)


def test_indices_across_k(iris):
    tree = linkage(iris[0], "ward")
    cuts = {k: cut_tree(tree, k)[:, 0] for k in range(1, 9)}
    table = pt.sweep(iris[0], cuts, indices=list(IRIS)).table
    for name, values in IRIS.items():
        assert [table[name][k] for k in range(2, 6)] == pytest.approx(values, rel=1e-8), name
