/** The application that the fault and soak runs deploy: a bank, written against Tenon's public API only. */
package dev.tenon.system.faults.bank;
