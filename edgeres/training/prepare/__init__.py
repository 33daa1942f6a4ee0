"""From what the user gives to what a task fits: checked, cleaned of wild values, and scaled."""
