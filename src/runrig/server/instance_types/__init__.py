"""Instance types across clusters."""
