/** The commands of tenon.jar. */
@NullMarked
package dev.tenon.server.cli;

import org.jspecify.annotations.NullMarked;
