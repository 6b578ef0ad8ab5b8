"""A year of synthetic claims through the real service. docs/learning.md has other seeds and sizes."""

from benchmarks.simulation import AUDITS, EVERY_LABEL, FROZEN, NO_AUDITS, Plan, simulate, won_back


def test_the_loop_wins_back_half_of_what_a_new_scheme_costs_and_does_no_harm_without_audits():
    years = simulate(Plan(scheme="ring", members=("logistic",)))
    assert years[FROZEN].scheme_found < 0.15
    assert years[EVERY_LABEL].savings > 1.5 * years[FROZEN].savings > 0
    assert won_back(years, AUDITS) >= 0.5
    assert years[NO_AUDITS].savings >= years[FROZEN].savings
