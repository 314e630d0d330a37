/* Functions with each shape of control flow, for a program or a shared library. */
#pragma once

unsigned long shape_loop(unsigned long n);
unsigned long shape_switch(unsigned long n);

/* Calls itself n deep, and then leaf. */
unsigned long shape_descend(unsigned long n, unsigned long (*leaf)(unsigned long));

/* More instructions without a branch than one block of the decoder holds. */
unsigned long shape_straight(unsigned long n);
