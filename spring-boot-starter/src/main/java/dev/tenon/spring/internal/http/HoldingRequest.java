package dev.tenon.spring.internal.http;

import dev.tenon.client.internal.Participant;
import jakarta.servlet.AsyncContext;
import jakarta.servlet.ServletRequest;
import jakarta.servlet.ServletResponse;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletRequestWrapper;

/** A request whose part may hold its commit until it turns asynchronous, from when another thread can answer it. */
final class HoldingRequest extends HttpServletRequestWrapper {
    private final Participant part;

    HoldingRequest(HttpServletRequest request, Participant part) {
        super(request);
        this.part = part;
    }

    @Override
    public AsyncContext startAsync() {
        part.stopHolding();
        return super.startAsync();
    }

    @Override
    public AsyncContext startAsync(ServletRequest request, ServletResponse response) {
        part.stopHolding();
        return super.startAsync(request, response);
    }
}
