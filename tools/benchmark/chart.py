"""Draws the rows of race.py as bars. Needs matplotlib."""

from pathlib import Path

from graphc_side import Record


def draw(rows: list[Record], path: Path) -> None:
    from matplotlib import pyplot

    pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "graphc"})
    figure, panels = pyplot.subplots(1, 2, figsize=(9, 3), sharex=True, sharey=True)
    for panel, batched in zip(panels, (False, True), strict=True):
        part = [row for row in rows if (row["batch"] > 1) == batched]
        ratios = [row["ratio"] for row in part]
        colours = ["#2a7ab0" if ratio <= 1 else "#d08030" for ratio in ratios]
        bars = panel.barh([row["title"] for row in part], ratios, color=colours)
        panel.bar_label(bars, fmt="%.2f", label_type="center", color="white")
        panel.axvline(1, color="black", linewidth=1)
        panel.set_title("Batched" if batched else "Batch 1")
        panel.spines[["top", "right"]].set_visible(False)
    panels[0].invert_yaxis()
    device = rows[0]["graphc"][0]["device"]
    figure.supxlabel(f"graphc's time over PyTorch's best, in f16 on an {device}; less is faster")
    figure.tight_layout()
    figure.savefig(path, metadata={"Date": None, "Creator": None})
