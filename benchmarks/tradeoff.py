"""Draw recall against queries a second, with the peers on the same axes."""

from common import Peers, hold_out, load, parser, seconds
from matplotlib.figure import Figure

from skdtwnys import DTWNeighbors
from skdtwnys.metrics import neighbor_recall


def draw(axes, peers, name, X, Q):
    search = DTWNeighbors(10, random_state=0).fit(X)
    truth = search.set_params(recall=1.0).kneighbors(Q)[0]

    def point(**parameters):
        search.set_params(**{"recall": 0.99, "n_candidates": None} | parameters)
        recall = neighbor_recall(truth, search.kneighbors(Q)[0])
        return recall, len(Q) / seconds(search.kneighbors, Q, budget=0.3)

    fixed = [point(n_candidates=size) for size in (32, 64, 128, 256, 512, 1024)]
    axes.plot(*zip(*fixed, strict=True), ".-", color="C0", label="skdtwnys, n_candidates")
    axes.plot(*point(), "*", color="C1", markersize=14, label="skdtwnys, default")
    axes.plot(*point(recall=1.0), "s", color="C2", label="skdtwnys, exact")
    times = peers.times("search", X, Q, 10, budget=2)
    for library, marker in (
        ("wildboar", "^"),
        ("aeon", "o"),
        ("dtaidistance", "x"),
        ("tslearn", "+"),
    ):
        if own := [time for peer, time in times.items() if peer.startswith(library)]:
            axes.plot(1, len(Q) / min(own), marker, color="0.3", fillstyle="none", label=library)
    axes.set(title=f"{name} ({len(X):,} series)", xlabel="recall of the 10 nearest")
    axes.set(yscale="log", xlim=(0.85, 1.008))
    axes.grid(alpha=0.3)


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--output", default="docs/tradeoff.png")
    options = arguments.parse_args()
    peers, figure = Peers(options.peers), Figure(figsize=(11, 3.4), layout="constrained")
    panels = figure.subplots(1, 3, sharey=True)
    for axes, name in zip(panels, ("Crop", "ElectricDevices", "Auslan"), strict=True):
        draw(axes, peers, name, *hold_out(load(options.data, name)[0]))
    panels[0].set_ylabel("queries a second, one thread")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right center", frameon=False)
    figure.savefig(options.output, dpi=100)


if __name__ == "__main__":
    main()
