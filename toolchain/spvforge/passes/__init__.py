"""Passes from kernel IR to kernel IR. Most supply what a target lacks; `pipeline` puts them in order."""
