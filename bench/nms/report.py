"""Results as Markdown tables and a chart."""

from collections.abc import Mapping
from pathlib import Path

import matplotlib.pyplot as plt
from common.timing import Row

PEERS = ("NVIDIA", "decode +", "PyTorch", "torchvision")
COLOURS = {"opgraft": "#0b6bcb", "NVIDIA": "#8a8f98", "convolutions": "#c9cdd3"}


def medians(row: Row) -> dict[str, float]:
    return {title: figures["median"] for title, figures in row["times"].items()}


def figure(microseconds: float) -> str:
    return f"{microseconds:.1f}" if microseconds < 100 else f"{microseconds:.0f}"


def cells(row: Row) -> dict[str, str]:
    times = medians(row)
    result = {"Work": f"{row['work']}, {row['setting']}"}
    if "candidates" in row:
        result["Candidates"] = str(row["candidates"])
    result |= {title: figure(time) for title, time in times.items()}
    ours = [time for title, time in times.items() if title.startswith("opgraft")]
    peers = [time for title, time in times.items() if title.startswith(PEERS)]
    if peers:
        result["Speed-up"] = f"{min(peers) / max(ours):.2f}x"
    for floor in ("convolutions", "engine"):
        if f"{floor} alone" in times:
            result[f"Over the {floor}"] = f"{ours[0] / times[f'{floor} alone']:.3f}x"
    return result | {title: str(value) for title, value in row.get("figures", {}).items()}


def table(rows: list[Row]) -> str:
    header = list(cells(rows[0]))
    lines = [header, ["---"] + ["---:"] * (len(header) - 1), *(list(cells(row).values()) for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def markdown(sections: Mapping[str, list[Row]]) -> str:
    return "\n".join(f"## {title}\n\n{table(rows)}\n" for title, rows in sections.items())


def draw_chart(sections: Mapping[str, list[Row]], machine: str, path: Path) -> None:
    panels = [("Whole YOLOv5n engine", row) for row in sections.get("engines", [])]
    panels += [("NMS alone", row) for row in sections.get("drop-ins", []) if row["work"] == "batch 1, fp16"]
    if not panels:
        return
    chart, grid = plt.subplots(
        len(panels) // 2, 2, figsize=(10, len(panels) + 0.4), layout="constrained", squeeze=False
    )
    for axes, (title, row) in zip(grid.flat, panels, strict=True):
        times = {name: time for name, time in medians(row).items() if name.split()[0] in COLOURS}
        bars = axes.barh(list(times), list(times.values()), color=[COLOURS[name.split()[0]] for name in times])
        axes.bar_label(bars, [f"{figure(time)} µs" for time in times.values()], padding=3)
        axes.set_title(f"{title}, {row['setting']}", loc="left", fontsize=11, fontweight="bold")
        axes.set(xticks=[], xlim=(0, max(times.values()) * 1.25))
        axes.invert_yaxis()
        axes.spines[["top", "right", "bottom"]].set_visible(False)
    chart.supxlabel(f"fp16, batch 1, {machine}; shorter is better", fontsize=9)
    chart.savefig(path, dpi=110)
