# The fish of a results folder, earlier runs included, or of one sampling in it.
# The figures are those of summary.json, with weights in kilograms. One that cannot be given is NaN.

std_msgs/Header header             # When the results were read.
string sampling                    # Empty for the whole pen.
uint64 n                           # Fish measured.
uint64 n_weighed                   # Those of them that the mass model covers.
float64 mean_mass_kg               # Live, and corrected for the sizes that the rig favours.
float64[2] mean_mass_interval_kg   # 95%, with the errors of the calibration and the mass model.
float64 uncorrected_mean_mass_kg
float64 mean_fork_length_m
float64 cv_percent                 # Of weight.
float64 condition                  # Fulton's K. NaN if the weights come from length alone.
float64 biomass_kg                 # NaN unless stock is set.
float64[2] biomass_interval_kg     # 95%.
string classes_of                  # live or gutted.
float64[] class_from_kg            # Each class reaches up to the next, and the last has no top.
float64[] class_percent_of_fish
float64[] class_percent_of_weight
string[] refusal_reasons           # The commonest first.
uint64[] refusal_counts            # One for each reason.
float64[2] rig_depth_m             # The least and the greatest.
float64 watched_s                  # Seconds of usable footage.
float64 unusable_s                 # Seconds in which the water or the rig allowed no measuring.
string[] cautions                  # Show these beside the figures.
