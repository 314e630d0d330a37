! gdb names these by DWARF, and not by their symbols.
module physics
  type particle
    real :: x, y, z, mass, charge
  end type
contains
  subroutine step(n)
    type(particle) :: moved
    moved%x = n
    n = int(moved%x) + 1
  end subroutine
end module

subroutine outside(n)
  n = n + 2
end subroutine

program simulation
  use physics
  n = 0
  call step(n)
  call outside(n)
end program
