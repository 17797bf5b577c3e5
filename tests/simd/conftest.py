"""Runs each test's object for the baseline CPU and for this one, in gangs wherever they are possible."""

import math

import pytest

import harness
from harness import program
from spvforge.back.llvm import native
from spvforge.passes.simd import plan


@pytest.fixture
def plans(monkeypatch):
    """What the planner decides during the test."""
    made, decide = [], plan.Planner.plan

    def recorded(planner):
        made.append(decide(planner))
        return made[-1]

    monkeypatch.setattr(plan.Planner, "plan", recorded)
    program._build.cache_clear()
    yield made
    program._build.cache_clear()


@pytest.fixture(params=["baseline", "native"])
def cpu(request):
    return dict(zip(("cpu", "cpu_features"), native.host_cpu())) if request.param == "native" else {}


@pytest.fixture
def check(cpu, plans, monkeypatch):
    """Like `harness.check`. `gangs` says whether all of the kernel must have run in gangs."""
    monkeypatch.setattr(plan, "_WORTHWHILE", math.inf)

    def check(source, arguments, expected, grid=1, gangs=True, **keywords):
        harness.check(source, arguments, expected, grid, "object", **cpu, **keywords)
        assert plans
        assert all(plans) == gangs

    return check
