"""The parts that learned models are made of: tables of values, and the report."""
