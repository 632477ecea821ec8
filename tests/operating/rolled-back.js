export { default, OldShop as Shop } from "./current.js";
