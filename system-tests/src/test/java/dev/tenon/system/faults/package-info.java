/** Runs a whole deployment as real processes, under faults or for a long time, and judges it from outside. */
package dev.tenon.system.faults;
