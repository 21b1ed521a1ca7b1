/** Upgrades from each release, on what that release stored and beside its own code. See docs/testing.md. */
@NullMarked
package dev.tenon.system.upgrade;

import org.jspecify.annotations.NullMarked;
