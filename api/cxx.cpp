// The names with C++ linkage. All that they use of std::string is inline, so the library needs no libstdc++.
#include <TAU.h>
#include <TauGlobal.h>

void tauCreateFI(void** timer, const char* name, const char* type, TauGroup_t group, const char* group_name) {
  Tau_profile_c_timer(timer, name, type, group, group_name);
}

void tauCreateFI(void** timer, const char* name, const std::string& type, TauGroup_t group,
                 const char* group_name) {
  Tau_profile_c_timer(timer, name, type.c_str(), group, group_name);
}

void tauCreateFI(void** timer, const std::string& name, const char* type, TauGroup_t group,
                 const char* group_name) {
  Tau_profile_c_timer(timer, name.c_str(), type, group, group_name);
}

void tauCreateFI(void** timer, const std::string& name, const std::string& type, TauGroup_t group,
                 const char* group_name) {
  Tau_profile_c_timer(timer, name.c_str(), type.c_str(), group, group_name);
}

void TauGlobal::tau_register_view(const char* event_name, int* viewID) {
  taug_register_view(event_name, viewID);
}

void TauGlobal::tau_register_communicator(int* members, int size, int* commID) {
  taug_register_communicator(members, size, commID);
}

void TauGlobal::tau_get_global_data(int viewID, int commID, int type, int sink, double** data, int* outSize) {
  taug_get_global_data(viewID, commID, type, sink, data, outSize);
}

void TauGlobal::tau_get_global_profile(int viewID, int commID, int type, int sink, tau_profile_data_t** data,
                                       int* outSize) {
  taug_get_global_profile(viewID, commID, type, sink, data, outSize);
}

void TauGlobal::tau_get_latest_round(int viewID, int* round, int** ranks, double** data, int* outSize) {
  taug_get_latest_round(viewID, round, ranks, data, outSize);
}
