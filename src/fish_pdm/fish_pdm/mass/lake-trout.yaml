# Weight in g = coefficient x the product of each dimension in cm to its exponent.
fishgauge_mass_model: 1
source: 86 wild lake trout, LakeTroutALTER (github.com/fishR-Core-Team/FSAdata)
coefficient: 0.004883021495624084
exponents: {fork_length: 3.2528366908872863}
lengths_cm: [15.040000000000001, 63.75]
proportions: {}
scatter: 0.12280741750936777
shared_error: 0.1485936854152635
