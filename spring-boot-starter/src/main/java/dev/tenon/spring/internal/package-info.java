/** The starter's settings, and the client that it builds from them. */
@NullMarked
package dev.tenon.spring.internal;

import org.jspecify.annotations.NullMarked;
