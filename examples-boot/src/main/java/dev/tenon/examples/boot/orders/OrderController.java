package dev.tenon.examples.boot.orders;

import dev.tenon.client.RolledBackException;
import org.springframework.http.HttpStatus;
import org.springframework.web.bind.annotation.ExceptionHandler;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PutMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.ResponseStatus;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.client.HttpClientErrorException;

@RestController
class OrderController {
    private final OrderService orders;

    OrderController(OrderService orders) {
        this.orders = orders;
    }

    @PutMapping("/orders/{id}")
    @ResponseStatus(HttpStatus.CREATED)
    void place(@PathVariable long id, @RequestParam String sku, @RequestParam int quantity) {
        orders.place(id, sku, quantity);
    }

    @ExceptionHandler(HttpClientErrorException.Conflict.class)
    @ResponseStatus(HttpStatus.CONFLICT)
    String outOfStock() {
        return "Out of stock.";
    }

    @ExceptionHandler(RolledBackException.class)
    @ResponseStatus(HttpStatus.SERVICE_UNAVAILABLE)
    String rolledBack() {
        return "The order was not placed. Try again.";
    }
}
