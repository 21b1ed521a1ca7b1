/** Starts the servers, gives each contender its turns and prints the figures. */
@NullMarked
package dev.tenon.bench;

import org.jspecify.annotations.NullMarked;
