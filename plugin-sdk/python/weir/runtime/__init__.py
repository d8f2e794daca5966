"""Runs a plugin in the gateway, through the bindings that componentize-py makes of the WIT."""
