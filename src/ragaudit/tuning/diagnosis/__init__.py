"""What limits a system, and what each change would gain, by experiment on the dev cases."""
