"""The findings as one HTML file, for someone who will never open the dashboard."""
