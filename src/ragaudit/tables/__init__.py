"""The one reader for tables of cases, traces and labels."""
