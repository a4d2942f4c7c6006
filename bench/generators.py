"""How good the default reads of nnp.Sampler are beside those of dwave-samplers, on the families of dimod.generators."""

from pathlib import Path

import dimod
import dimod.generators as generators
import networkx as nx
import numpy as np
from dwave.samplers import SimulatedAnnealingSampler
from harness import print_table

READS = 400


def families(seed: int) -> dict[str, dimod.BQM]:
    graph = nx.gnp_random_graph(150, 0.06, seed=seed)
    random = np.random.default_rng(seed)
    factored = generators.multiplication_circuit(5)
    for bit in range(10):
        factored.fix_variable(f"p{bit}", (19 * 29) >> bit & 1)
    small = nx.gnp_random_graph(30, 0.2, seed=seed)
    cities = nx.complete_graph(10)
    nx.set_edge_attributes(cities, {edge: random.integers(1, 100) for edge in cities.edges}, "weight")
    signed = graph.copy()
    nx.set_edge_attributes(signed, {edge: random.choice([-1, 1]) for edge in signed.edges}, "sign")
    items = random.integers(1, 50, (2, 30))
    profits = np.triu(random.integers(0, 10, (30, 30)), 1)
    constrained = {
        "random_knapsack": generators.random_knapsack(40, seed=seed),
        "random_multi_knapsack": generators.random_multi_knapsack(20, 3, seed=seed),
        "random_bin_packing": generators.random_bin_packing(10, seed=seed),
        "quadratic_knapsack": generators.quadratic_knapsack(*items, profits + profits.T, 300),
        "quadratic_multi_knapsack": generators.quadratic_multi_knapsack(*items, profits + profits.T, [150, 120]),
        "quadratic_assignment": generators.quadratic_assignment(*random.integers(0, 10, (2, 8, 8))),
    }
    return {
        "ran_r": generators.ran_r(5, graph, seed=seed),
        "uniform": generators.uniform(graph, "SPIN", -1, 1, seed=seed),
        "randint": generators.randint(graph, "BINARY", -9, 9, seed=seed),
        "gnp_random_bqm": generators.gnp_random_bqm(120, 0.5, "SPIN", random_state=seed),
        "power_r": generators.power_r(50, graph, seed=seed),
        "doped": generators.doped(0.3, graph, seed=seed),
        "frustrated_loop": generators.frustrated_loop(graph, 60, R=3, seed=seed),
        "chimera_anticluster": generators.chimera_anticluster(5, seed=seed),
        "anti_crossing_clique": generators.anti_crossing_clique(40),
        "anti_crossing_loops": generators.anti_crossing_loops(40),
        "combinations": generators.combinations(60, 20),
        "random_nae3sat": generators.random_nae3sat(100, 210, seed=seed),
        "random_2in4sat": generators.random_2in4sat(100, 80, seed=seed),
        "maximum_independent_set": generators.maximum_independent_set(graph.edges, graph.nodes),
        "maximum_weight_independent_set": generators.maximum_weight_independent_set(
            graph.edges, [(node, random.uniform(0.1, 3)) for node in graph]
        ),
        "multiplication_circuit": factored,
        "random_binary_paint_shop_problem": generators.random_binary_paint_shop_problem(200, seed=seed),
        "matching": generators.matching(small),
        "maximal_matching": generators.maximal_matching(small),
        "min_maximal_matching": generators.min_maximal_matching(small),
        "mimo": generators.mimo("16QAM", num_transmitters=20, num_receivers=20, SNRb=10, seed=seed),
        "vertex_coloring": generators.vertex_coloring(small, range(4)),
        "min_vertex_coloring": generators.min_vertex_coloring(small),
        "structural_imbalance": generators.structural_imbalance(signed),
        "traveling_salesperson": generators.traveling_salesperson(cities),
        **{
            name: model if isinstance(model, dimod.BQM) else dimod.cqm_to_bqm(model)[0]
            for name, model in constrained.items()
        },
    }


def run(data: Path) -> None:
    import nnp

    rows = []
    for name, model in families(2).items():
        ours, theirs = (
            sampler.sample(model, num_reads=READS, seed=1).record.energy
            for sampler in (nnp.Sampler(), SimulatedAnnealingSampler())
        )
        # The chance that a read of ours beats one of theirs, with a tie as half.
        lead = np.round(theirs[:, None] - ours, 6)
        rows.append(
            [name, f"{np.median(ours):.6g}", f"{np.median(theirs):.6g}", f"{np.mean(np.sign(lead) + 1) / 2:.2f}"]
        )
    print_table(["family", "nnp's median energy", "dwave-samplers'", "chance that nnp's is lower"], rows)
