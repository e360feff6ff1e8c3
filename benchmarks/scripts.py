"""What a user would write in place of each command: `python scripts.py JOB FILE FOLDER K`."""

import sys


def main(job: str, path: str, folder: str, k: str) -> None:
    import joblib
    import polars as pl
    from sklearn import cluster, metrics

    table = pl.read_csv(path)
    X = table.drop("class").to_numpy()
    if job == "score":
        print(metrics.calinski_harabasz_score(X, table["class"]))
    elif job == "sweep":
        fits = {n: cluster.KMeans(n, n_init=10).fit(X).labels_ for n in range(2, 11)}
        print(max(fits, key=lambda n: metrics.calinski_harabasz_score(X, fits[n])))
    elif job == "predict":
        labels = joblib.load(f"{folder}/model.pickle").predict(X)
        table.with_columns(cluster=labels).write_csv(f"{folder}/predicted.csv")
    else:
        from matplotlib.figure import Figure

        model = cluster.KMeans(int(k), n_init=10).fit(X)
        table.with_columns(cluster=model.labels_).write_csv(f"{folder}/labelled.csv")
        joblib.dump(model, f"{folder}/model.pickle")
        print(metrics.silhouette_score(X, model.labels_, sample_size=5000))
        figure = Figure()
        figure.add_subplot().scatter(*X[:5000, :2].T, c=model.labels_[:5000])
        figure.savefig(f"{folder}/picture.png")


if __name__ == "__main__":
    main(*sys.argv[1:])
