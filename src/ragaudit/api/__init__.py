"""ragaudit as a Python library. Its names are imported from `ragaudit` itself."""
