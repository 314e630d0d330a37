/* Functions with each shape of control flow, for a program or a shared library. */
#pragma once

unsigned long shape_loop(unsigned long n);
unsigned long shape_switch(unsigned long n);

/* Calls itself n deep, and then leaf. */
unsigned long shape_descend(unsigned long n, unsigned long (*leaf)(unsigned long));

/* 302 instructions, of which only the last is a branch. */
unsigned long shape_straight(unsigned long n);
