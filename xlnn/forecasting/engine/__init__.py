"""Forecast many series at once, with numpy alone."""
