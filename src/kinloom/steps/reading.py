"""Stored hits by the genomes' names, for the command line and the Python API."""

from kinloom.collection.project import Project
from kinloom.errors import DataError
from kinloom.homology.pairs import PairHits, read_pair


def stored_pair(project: Project, query: str, target: str) -> PairHits:
    keys = project.searched_keys([query, target])
    pair = read_pair(project.homology, keys[query], keys[target], project.collection.search.evalue)
    for name, genes in ((query, pair.query_ids), (target, pair.target_ids)):
        if not genes:
            cause = project.summary(project.keyed([name])[name])["rejected"]
            raise DataError(f"{name} is rejected, so it has no hits: {cause}")
    return pair
