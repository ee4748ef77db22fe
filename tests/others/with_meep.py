"""A pulse in a waveguide. Meep's time steps are C++."""
import meep

meep.verbosity(0)
guide = meep.Block(meep.Vector3(meep.inf, 1, meep.inf), material=meep.Medium(epsilon=12))
pulse = meep.Source(meep.GaussianSource(0.15, fwidth=0.1), meep.Ez, meep.Vector3(-7))
simulation = meep.Simulation(cell_size=meep.Vector3(16, 8), boundary_layers=[meep.PML(1)], geometry=[guide], sources=[pulse],
                             resolution=30)
simulation.run(until=60)
field = simulation.get_field_point(meep.Ez, meep.Vector3(3))
if meep.am_master():
    print("result", field)
