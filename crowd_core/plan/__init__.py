"""The planner: sectors with their orders, the bound that no plan can beat, and the replay that proves a plan."""
