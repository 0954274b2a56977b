"""Made-up tables with text, in which it is known which words matter."""

import numpy as np
import pandas as pd

TOPICS = {
    "Billing": ["invoice", "refund", "charged", "payment"],
    "Delivery": ["parcel", "courier", "shipped", "tracking"],
    "Login": ["password", "locked", "username", "signin"],
    "Quality": ["broken", "scratched", "faulty", "cracked"],
    "Sales": ["discount", "quote", "catalogue", "wholesale"],
    "Staff": ["rude", "manager", "waiter", "impolite"],
}
_FILLER = ["my", "the", "was", "again", "today", "please", "help", "with", "about", "still", "our"]
_CHINESE = {"好": ["美味", "新鲜", "满意"], "差": ["难吃", "太慢", "失望"]}
_CHINESE_FILLER = ["今天", "这家", "外卖", "米饭", "我们", "觉得", "真的", "中午", "送来"]
_SENIORITY = {"Junior": -15, "Associate": -5, "Senior": 15, "Principal": 35, "Staff": 0}
_FIELDS = {"Data": 10, "Sales": 0, "Legal": 20, "Support": -10, "Product": 5, "Marketing": 0}
_JOBS = ["Analyst", "Manager", "Engineer", "Officer"]


def messages(rows=300, topics=6, seed=0, noise=0.0):
    """Each holds one word of its team, unless it is among the `noise`."""
    rng = np.random.default_rng(seed)
    teams = list(TOPICS)[:topics]
    team = rng.choice(teams, rows)
    spoken = np.where(rng.random(rows) < noise, rng.choice(teams, rows), team)
    words = ([*rng.choice(_FILLER, 6), rng.choice(TOPICS[name])] for name in spoken)
    return pd.DataFrame({"Message": [" ".join(rng.permutation(w)) for w in words], "Team": team})


def chinese_reviews(rows=200, seed=0):
    rng = np.random.default_rng(seed)
    mark = rng.choice(list(_CHINESE), rows)
    words = ([*rng.choice(_CHINESE_FILLER, 5), rng.choice(_CHINESE[name])] for name in mark)
    return pd.DataFrame({"评论": ["".join(rng.permutation(w)) for w in words], "评价": mark})


def salaries(rows=240, seed=0):
    """The noise has a standard deviation of 2."""
    rng = np.random.default_rng(seed)
    level, field = rng.choice(list(_SENIORITY), rows), rng.choice(list(_FIELDS), rows)
    years = rng.uniform(0, 20, rows).round(1)
    pay = 60 + years + [_SENIORITY[a] + _FIELDS[b] for a, b in zip(level, field, strict=True)]
    titles = map(" ".join, zip(level, field, rng.choice(_JOBS, rows), strict=True))
    pay = (pay + rng.normal(0, 2, rows)).round(1)
    return pd.DataFrame({"Title": list(titles), "Years": years, "Pay": pay})
