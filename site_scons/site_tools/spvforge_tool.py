"""For projects that prefer a tool's name: `Environment(tools=["default", "spvforge_tool"])`.

SCons imports this file under its bare name, so it cannot be called spvforge.py.
"""

from spvforge.scons import exists, generate

__all__ = ["exists", "generate"]
