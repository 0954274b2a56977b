"""Made-up tables whose true rules the tests know."""

import numpy as np
import pandas as pd


def flats(rows=200, new=10, seed=0):
    """Rent follows Area and District; Noise means nothing. The last rows have no rent yet."""
    rng = np.random.default_rng(seed)
    district = rng.choice(["North", "South", "West"], rows)
    area = rng.uniform(30, 120, rows).round(2)
    rent = 200 + 8 * area + 150 * (district == "West") + rng.normal(0, 20, rows)
    frame = pd.DataFrame(
        {"Area": area, "District": district, "Noise": rng.normal(size=rows).round(3)}
    )
    return frame.assign(Rent=np.where(np.arange(rows) < rows - new, rent.round(2), np.nan))


def orders(rows=300, new=10, seed=0, shift=0.0, labels=("No", "Yes")):
    """Late follows Distance. A negative shift makes it rare."""
    rng = np.random.default_rng(seed)
    distance, weight = rng.normal(size=(2, rows)).round(3)
    is_late = rng.random(rows) < 1 / (1 + np.exp(-2.5 * distance - shift))
    late = pd.Series(np.array(labels, object)[is_late.astype(int)])
    late[rows - new :] = None
    return pd.DataFrame({"Distance": distance, "Weight": weight, "Late": late})


def seeds(rows=240, new=10, seed=0, kinds=3):
    """Each kind of seed has its own typical length and width."""
    rng = np.random.default_rng(seed)
    kind = rng.integers(kinds, size=rows)
    angle = 2 * np.pi * kind / kinds
    length, width = (10 + kinds * f(angle) + rng.normal(size=rows) for f in (np.cos, np.sin))
    names = pd.Series([f"Kind {chr(65 + k)}" for k in kind], dtype=object)
    names[rows - new :] = None
    return pd.DataFrame({"Length": length.round(2), "Width": width.round(2), "Kind": names})


def trials(rows=150, new=10, seed=0):
    """Yield peaks at Temp 65 and Time 30, on line B. Cost rises with both. Grade follows Yield."""
    rng = np.random.default_rng(seed)
    temp, time = rng.uniform(40, 80, rows).round(1), rng.integers(10, 51, rows)
    line = rng.choice(["A", "B", "C"], rows)
    best = 90 - ((temp - 65) / 5) ** 2 - ((time - 30) / 6) ** 2 - 4 * (line != "B")
    frame = pd.DataFrame({"Temp": temp, "Time": time, "Line": line})
    outcomes = {
        "Yield": (best + rng.normal(0, 0.5, rows)).round(2),
        "Cost": (temp / 20 + time / 10 + rng.normal(0, 0.05, rows)).round(2),
        "Grade": np.where(best + rng.normal(0, 2, rows) > 78, "Pass", "Fail"),
    }
    return frame.join(pd.DataFrame(outcomes)[: rows - new])
