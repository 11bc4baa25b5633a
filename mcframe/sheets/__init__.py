"""Users' tables of statistics, as R, pandas and spreadsheets save them."""
