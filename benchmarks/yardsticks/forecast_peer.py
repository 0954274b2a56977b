"""What one would write in place of `xlnn forecast`, with statsforecast: forecast_peer.py BOOK"""

import sys

import pandas as pd
from statsforecast import StatsForecast
from statsforecast.models import AutoETS

table = pd.read_excel(sys.argv[1], engine="calamine")
table = table.rename(columns={"Product": "unique_id", "Month": "ds", "Sales": "y"})
forecast = StatsForecast([AutoETS(season_length=12)], freq="MS").forecast(
    df=table, h=12, level=[90]
)
with pd.ExcelWriter(sys.argv[1], engine="openpyxl", mode="a") as writer:
    forecast.to_excel(writer, sheet_name="Forecast", index=False)
