"""Long ids, and the values and files of pandas, SciPy and NetworkX."""

from pathlib import Path

import networkx as nx
import nnp
import numpy as np
import pandas as pd
import pytest
import scipy.sparse


@pytest.fixture
def session() -> nnp.Session:
    made = nnp.Session()
    made.eval("fn same(x) = x")
    return made


@pytest.mark.parametrize("first", [2**60, -(2**60), 2**63 + 1])
def test_long_ids_stay_apart_by_every_route(session: nnp.Session, tmp_path: Path, first: int) -> None:
    ids = [first, first + 1]
    table = {"user": np.array(ids), "item": np.array([1, 2]), "rating": np.array([5, 1])}
    np.savez(tmp_path / "a.npz", **table)
    pd.DataFrame(table).to_csv(tmp_path / "a.csv", index=False)
    session.save(session.as_ratings(table), tmp_path / "saved.csv")
    given = [table, table | {"user": ids}, pd.DataFrame(table), pd.DataFrame(table).convert_dtypes()]
    given += [session.load_table(tmp_path / name) for name in ("a.npz", "a.csv")]
    found = [session.as_ratings(data) for data in given]
    found += [session.load_ratings(tmp_path / name) for name in ("a.npz", "a.csv", "saved.csv")]
    for ratings in found:
        assert sorted(map(int, ratings.users)) == ids
    net = session.Recommender(found[0])
    assert [session.predict_ratings(net, found[0], user, item) for item, user in enumerate(ids, 1)] == [5, 1]
    assert session.same(np.array([10**18])).tolist() == [1e18]


def test_a_data_frame_is_a_table(session: nnp.Session) -> None:
    staff = pd.DataFrame({"Name": ["Ana", "Bo"], "MOST": [1, 2], "Sat": [0, 3], "Sun": [0, 3]})
    for frame in (staff, staff.set_index("Name"), staff[::-1]):
        assert session.solve(session.Roster(frame)).energies[0] == 3
    gaps = pd.DataFrame({"a": ["x", None], "b": pd.array([2**60 + 1, None]), 7: pd.Categorical([1.5, None])})
    table = session.same(gaps)
    assert [(name, column[0], np.isnan(column[1])) for name, column in table.items()] == [
        ("a", "x", True),
        ("b", str(2**60 + 1), True),
        ("7", 1.5, True),
    ]
    assert session.same(pd.DataFrame(np.eye(2))).tolist() == [[1, 0], [0, 1]]
    with pytest.raises(ValueError, match="two columns named 'a'"):
        session.same(pd.DataFrame([[1, 2]], columns=["a", "a"]))


@pytest.mark.parametrize("zone", [None, "UTC"])
def test_the_latest_rating_of_a_data_frame_wins(session: nnp.Session, zone: str | None) -> None:
    times = pd.to_datetime(["2024-05-02 00:00:00", "2024-05-01 08:00:01"]).tz_localize(zone)
    frame = pd.DataFrame({"userId": [1, 1], "movieId": [7, 7], "rating": [2, 5], "timestamp": times})
    assert session.as_ratings(frame).rating.tolist() == [2]


@pytest.mark.parametrize("kind", [scipy.sparse.csr_matrix, scipy.sparse.coo_array, scipy.sparse.dok_array])
def test_a_sparse_matrix_has_zeros_but_not_among_ratings(session: nnp.Session, kind: type) -> None:
    dense = [[0, 4, 0], [0, 0, 0]]
    assert session.same(kind(np.array(dense))).tolist() == dense
    ratings = session.as_ratings(kind(np.array(dense)))
    assert (ratings.users.tolist(), ratings.items.tolist(), ratings.rating.tolist()) == ([0, 1], [0, 1, 2], [4])


@pytest.mark.parametrize("labels", [range(5), range(50, 0, -10), "pecan", [2**60 + k for k in range(5)]])
def test_a_graph_is_the_same_as_a_value_and_as_a_file(
    session: nnp.Session, tmp_path: Path, labels: list[object]
) -> None:
    graph = nx.cycle_graph(labels)
    nx.set_edge_attributes(graph, {edge: weight for weight, edge in enumerate(graph.edges, 2)}, "weight")
    nx.write_edgelist(graph, tmp_path / "a")
    nx.write_weighted_edgelist(graph, tmp_path / "b")
    nx.to_pandas_edgelist(graph).to_csv(tmp_path / "c", index=False)
    for given in (graph, *(session.load_graph(tmp_path / name) for name in "abc")):
        # An odd ring keeps its lightest edge uncut.
        assert session.solve(session.MaxCut(given)).energies[0] == -(3 + 4 + 5 + 6)


def test_any_node_can_be_a_label(session: nnp.Session) -> None:
    assert session.solve(session.MaxCut(nx.grid_2d_graph(2, 3))).energies[0] == -7
    assert session.solve(session.MaxClique(nx.empty_graph(3))).energies[0] == -1
    with pytest.raises(ValueError, match="relabel"):
        session.same(nx.path_graph([1, "1"]))
