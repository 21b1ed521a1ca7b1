/** Turns values into text for operators, and back. */
@NullMarked
package dev.tenon.server.internal.text;

import org.jspecify.annotations.NullMarked;
