// Two customers, their orders, and a table of refunds. Nothing here knows about agents.
import Database from 'libsql';

export const CUSTOMERS = new Map([
  ['ann', 'Ann'],
  ['wei', '小伟'],
]);

const ORDERS = [
  { id: 'A100', customer: 'ann', item: 'Espresso grinder', price: 129, status: 'delivered' },
  { id: 'A101', customer: 'ann', item: 'Milk jug', price: 18, status: 'on its way' },
  { id: 'B200', customer: 'wei', item: '台灯', price: 45, status: 'delivered' },
];

/** @typedef {ReturnType<typeof openShop>} Shop */

/** @param {string} path */
export function openShop(path) {
  const db = new Database(path);
  db.exec('CREATE TABLE IF NOT EXISTS refunds (key TEXT PRIMARY KEY, order_id TEXT, amount REAL)');
  /** @type {(orderId: string, exceptKey?: string) => number} */
  const refunded = (orderId, exceptKey = '') => {
    const sum = db.prepare('SELECT round(total(amount), 2) AS amount FROM refunds WHERE order_id = ? AND key <> ?');
    return /** @type {{ amount: number }} */ (sum.get(orderId, exceptKey)).amount;
  };

  return {
    /** @param {string} customer */
    orders: (customer) =>
      ORDERS.filter((order) => order.customer === customer).map(({ id, item, price, status }) => ({
        id,
        item,
        price,
        status,
        refunded: refunded(id),
      })),
    /**
     * Pays once for each key. False, with nothing paid, if the order's refunds would come to more than its price.
     * @type {(order: { id: string, price: number }, amount: number, key: string) => boolean}
     */
    refund({ id, price }, amount, key) {
      if (Math.round((refunded(id, key) + amount) * 100) > price * 100) return false;
      db.prepare('INSERT OR IGNORE INTO refunds VALUES (?, ?, ?)').run(key, id, amount);
      return true;
    },
    close: () => void db.close(),
  };
}
