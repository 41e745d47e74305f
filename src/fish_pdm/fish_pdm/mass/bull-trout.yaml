# Weight in g = coefficient x the product of each dimension in cm to its exponent.
fishgauge_mass_model: 1
source: 137 wild bull trout, BullTroutRML1 (github.com/fishR-Core-Team/FSAdata)
coefficient: 0.021951788680817857
exponents: {fork_length: 2.822465010490332}
lengths_cm: [6.56, 60.0]
proportions: {}
scatter: 0.15802277700142295
shared_error: 0.14867545486663228
