/** What an operator sets, checked before anything starts. */
@NullMarked
package dev.tenon.server.internal.config;

import org.jspecify.annotations.NullMarked;
