"""Context for PhysioNet's 8,000 stays, in batches and one stay at a time. python benchmarks/context.py"""

from harness import obo_entry, physionet_entries, physionet_sets, scratch_project, seconds, with_knowledge

from wardgraph.predictors.context_reader import ContextReader
from wardgraph.predictors.stays import HOUR, read_stays

SAMPLED = 8  # one stay in this many is read singly, and the time scaled up


def compare(graph):
    moments = [(stay, 48 * HOUR) for stay in read_stays(graph)]
    ContextReader(graph).read(moments)
    batched = seconds(ContextReader(graph).read, moments)
    print(f"{len(moments):,} stays in batches: {batched:.1f} s")
    shared = ContextReader(graph)
    for name, reader in (
        ("each stay with its own concepts", lambda: ContextReader(graph)),
        ("each stay, concepts read once", lambda: shared),
    ):
        singly = SAMPLED * sum(seconds(reader().read, [moment]) for moment in moments[::SAMPLED])
        print(f"{name}: {singly:.1f} s, {singly / batched:.1f} times as long")


if __name__ == "__main__":
    with scratch_project(physionet_entries(physionet_sets()), with_knowledge(obo_entry("hp"))) as project:
        project.ingest()
        compare(project._space.graph())
