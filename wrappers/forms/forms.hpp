#pragma once

// All that the generated wrappers use. A form is the body of a family of calls. It gets the call, a function
// `next` that makes the real call with the wrapper's current arguments, and the arguments that the table
// names.
#include "wrappers/forms/completing.hpp"
#include "wrappers/forms/creating.hpp"
#include "wrappers/forms/job.hpp"
#include "wrappers/forms/starting.hpp"
#include "wrappers/rules/collectives.hpp"
#include "wrappers/rules/point_to_point.hpp"
#include "wrappers/rules/remote_and_file.hpp"
