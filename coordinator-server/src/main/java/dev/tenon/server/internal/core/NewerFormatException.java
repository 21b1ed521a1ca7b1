package dev.tenon.server.internal.core;

/** Data was written by a later release, and this one must not guess at it. */
public final class NewerFormatException extends RuntimeException {
    public NewerFormatException(String what, int found, int supported) {
        super("The " + what + " has format " + found + ", but this release reads only up to " + supported
                + ". Run the release that wrote it, or a later one.");
    }
}
