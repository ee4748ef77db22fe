#pragma once

#include "tools/render/tables.hpp"

// The rows of the tables that give time outside MPI a place in the code.
namespace taushim {

RankRows sleep_rows(Report& report);
RankRows kernel_rows(Report& report);
RankRows stretch_rows(Report& report);
RankRows instance_rows(Report& report);
void tree_rows(Report& report, const RowSink& sink);

}  // namespace taushim
