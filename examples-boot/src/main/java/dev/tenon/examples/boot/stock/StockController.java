package dev.tenon.examples.boot.stock;

import org.springframework.http.HttpStatus;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.server.ResponseStatusException;

/** It knows nothing of Tenon: the starter joins the caller's transaction from the request's header. */
@RestController
class StockController {
    private final StockMapper stock;

    StockController(StockMapper stock) {
        this.stock = stock;
    }

    @PostMapping("/stock/{sku}/reserve")
    void reserve(@PathVariable String sku, @RequestParam int quantity) {
        if (quantity < 1) {
            throw new ResponseStatusException(HttpStatus.BAD_REQUEST, "The quantity must be at least 1.");
        }
        if (!stock.take(sku, quantity)) {
            throw new ResponseStatusException(HttpStatus.CONFLICT, "Not enough in stock.");
        }
    }
}
